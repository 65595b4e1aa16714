import { defineHandler, defineWorker } from 'forewarm/worker';
import { type Database, openDatabase } from './database.js';
import { homePage, nowShowing, product, ranking } from './keys.js';
import { findProducts, listShowing, newestProductIds, rankFilms } from './queries.js';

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
    defineHandler(homePage, {
      async load({ region }, ctx) {
        const ids = await newestProductIds(db);
        const [showing = [], films = [], products] = await Promise.all([
          ctx.get(nowShowing, { region }),
          ctx.get(ranking),
          ctx.getMany(product, ids),
        ]);
        return { showing, ranking: films, featured: products.filter((found) => found !== undefined) };
      },
    }),
  ],
  setup: async () => {
    db = await openDatabase(process.env.DATABASE_URL);
  },
  teardown: () => db.close(),
});
