import { defineHandler, defineWorker } from 'forewarm/worker';
import { product } from '../lib/keys';

const rows = [{ id: 42, name: 'Oak chair' }];

export default defineWorker({
  handlers: [defineHandler(product, { load: ({ id }) => rows.find((row) => row.id === id) })],
});
