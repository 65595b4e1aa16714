import { defineHandler, defineWorker } from 'forewarm/worker';
import { type Database, openDatabase } from './database.js';
import { nowShowing, product, ranking } from './keys.js';
import { findProduct, listShowing, rankFilms } from './queries.js';

let db: Database;

export default defineWorker({
  handlers: [
    defineHandler(nowShowing, { load: ({ region }) => listShowing(db, region) }),
    defineHandler(product, { load: ({ id }) => findProduct(db, id), timeout: '5s' }),
    defineHandler(ranking, { load: () => rankFilms(db) }),
  ],
  setup: async () => {
    db = await openDatabase(process.env.DATABASE_URL);
  },
  teardown: () => db.close(),
});
