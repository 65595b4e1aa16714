// Fills the catalog before a sale, or on a new Redis. With a worker running: npx tsx jobs/warm.ts
import { createReader } from 'forewarm';
import { openDatabase } from './database.js';
import { product } from './keys.js';
import { everyProductId } from './queries.js';

const cache = createReader({ redis: process.env.REDIS_URL });
const db = await openDatabase(process.env.DATABASE_URL);
try {
  const { loaded, fresh, absent, failed } = await cache.warm(product, everyProductId(db));
  console.log(`${loaded} products loaded, ${fresh} fresh, ${absent} absent, ${failed} failed`);
  if (failed > 0) process.exitCode = 1;
} finally {
  await Promise.all([cache.close(), db.close()]);
}
