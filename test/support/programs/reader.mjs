import './skewed-clock.mjs';
import { createReader, defineKey } from 'forewarm';
import { pino } from 'pino';
import { notify, serve, settings } from './ipc.mjs';

const key = defineKey(...settings.key);
const reader = createReader({
  ...settings.connection,
  logger: pino({ level: 'silent' }),
  onEvent: (event) => notify('event', JSON.stringify(event)),
});

serve(
  {
    start() {},
    close: () => reader.close(),
    getEntry: (params, options) => reader.getEntry(key, params, options),
  },
  () => reader.close(),
);
