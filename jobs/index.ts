import { defineHandler, defineWorker } from 'forewarm/worker';
import { type Database, openDatabase } from './database.js';
import { nowShowing, product, ranking } from './keys.js';
import { findProducts, listShowing, rankFilms } from './queries.js';

let db: Database;

export default defineWorker({
  handlers: [
    defineHandler(nowShowing, { load: ({ region }) => listShowing(db, region), refreshAhead: true }),
    defineHandler(product, {
      async loadMany(items) {
        const ids = items.map(({ params }) => params.id);
        const found = new Map((await findProducts(db, ids)).map((row) => [row.id, row]));
        for (const item of items) item.resolve(found.get(item.params.id));
      },
      refreshAhead: { minReadsPerMinute: 30, maxKeys: 500 },
      timeout: '5s',
    }),
    defineHandler(ranking, { load: () => rankFilms(db), schedule: { cron: '0 * * * *' } }),
  ],
  setup: async () => {
    db = await openDatabase(process.env.DATABASE_URL);
  },
  teardown: () => db.close(),
});
