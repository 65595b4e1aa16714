// What the recipes `declare`: real Prisma on PostgreSQL (as PGlite), and real NestJS.
import { PGlite } from '@electric-sql/pglite';
import { PGLiteSocketServer } from '@electric-sql/pglite-socket';
import { Injectable } from '@nestjs/common';
import postgres from '@prisma/orm-postgres/runtime';
import { contractFromJson } from '@prisma/orm-postgres/static';
import type { Contract } from './contract.d.js';
import contractJson from './contract.json' with { type: 'json' };

export { BigNumber } from '@prisma/orm-postgres/runtime';
export { Injectable };

const pglite = await PGlite.create();
await pglite.exec(`
  CREATE TABLE "Product" (id int PRIMARY KEY, name text NOT NULL);
  INSERT INTO "Product" VALUES (1, 'Chair');
  CREATE TABLE "Offer" (id text PRIMARY KEY, price numeric, note text, photo bytea, "addedAt" timestamptz(3), views bigint);
  INSERT INTO "Offer" VALUES ('a', 19.99, NULL, 'png', now(), 9007199254740993);
`);
const server = new PGLiteSocketServer({ db: pglite, host: '127.0.0.1', port: 0 });
await server.start();
export const db = postgres({
  contract: contractFromJson<Contract>(contractJson),
  url: `postgres://postgres@${server.getServerConn()}/postgres`,
  poolOptions: { max: 1 },
});

export async function closeDatabase(): Promise<void> {
  await db.close();
  await server.stop();
  await pglite.close();
}

export async function renameInTransaction(id: number, name: string): Promise<void> {
  await db.transaction(({ orm }) => orm.public.Product.where({ id }).updateFirst({ name }));
}

export const primary = { findProduct: (id: number) => db.orm.public.Product.first({ id }) };

/** It never catches up. */
export const replica = { findProduct: async (id: number) => ({ id, name: 'Chair' }) };

@Injectable()
export class ProductsService {
  find = primary.findProduct;
}
