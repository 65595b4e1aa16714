// What the recipes `declare`: real Prisma on PostgreSQL (as PGlite), and real NestJS.
import { PGlite } from '@electric-sql/pglite';
import { PGLiteSocketServer } from '@electric-sql/pglite-socket';
import { Injectable } from '@nestjs/common';
import { PrismaPg } from '@prisma/adapter-pg';
import { Prisma, PrismaClient } from './generated/client.js';

export { Injectable };
export const { Decimal } = Prisma;
export type Decimal = Prisma.Decimal;

const db = await PGlite.create();
await db.exec(`
  CREATE TABLE "Product" (id int PRIMARY KEY, name text NOT NULL);
  INSERT INTO "Product" VALUES (1, 'Chair');
  CREATE TABLE "Offer" (id text PRIMARY KEY, price numeric, note text, photo bytea, "addedAt" timestamp, views bigint);
  INSERT INTO "Offer" VALUES ('a', 19.99, NULL, 'png', now(), 9007199254740993);
`);
const server = new PGLiteSocketServer({ db, host: '127.0.0.1', port: 0 });
await server.start();
export const prisma = new PrismaClient({
  adapter: new PrismaPg({
    connectionString: `postgres://postgres@${server.getServerConn()}/postgres`,
    max: 1,
  }),
});

export async function closeDatabase(): Promise<void> {
  await prisma.$disconnect();
  await server.stop();
  await db.close();
}

export async function renameInTransaction(id: number, name: string): Promise<void> {
  await prisma.$transaction((transaction) => transaction.product.update({ where: { id }, data: { name } }));
}

export const primary = { findProduct: (id: number) => prisma.product.findUnique({ where: { id } }) };

/** It never catches up. */
export const replica = { findProduct: async (id: number) => ({ id, name: 'Chair' }) };

@Injectable()
export class ProductsService {
  find = primary.findProduct;
}
