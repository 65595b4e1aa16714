// The recipes' own files are put beside this one before it is built.
import assert from 'node:assert/strict';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { createReader } from 'forewarm';
import { createWorker } from 'forewarm/worker';
import { closeDatabase, db, ProductsService } from './application.js';
import { CacheService } from './cache-service.js';
import { product } from './keys.js';
import { offer, offers } from './offers.js';
import { rename } from './rename.js';
import { products } from './replica.js';

const connection = { redis: process.env.REDIS_URL, prefix: 'recipes' };
const worker = createWorker({ ...connection, handlers: [offers, products] });
await worker.start();
const cache = createReader(connection);

assert.deepEqual(await cache.get(offer, { id: 'a' }), await db.orm.public.Offer.first({ id: 'a' }));
assert.equal((await cache.get(offer, { id: 'a' }))?.price.toFixed(), '19.99');
assert.equal(await cache.get(offer, { id: 'none' }), undefined);

assert.equal((await cache.get(product, { id: 1 }))?.name, 'Chair');
await rename(cache, 1, 'Stool');
assert.equal((await cache.get(product, { id: 1 }))?.name, 'Stool');
assert.equal((await cache.get(product, { id: 2 }))?.name, 'Chair', 'a plain miss goes to the replica');
await cache.close();
await worker.stop();

@Module({ providers: [ProductsService, CacheService] })
class AppModule {}

const app = await NestFactory.createApplicationContext(AppModule);
assert.deepEqual(await app.get(CacheService).reader.get(product, { id: 1 }), { id: 1, name: 'Stool' });
await app.close();
await closeDatabase();
console.log('Every recipe ran');
