import type { INestApplicationContext } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { defineHandler, defineWorker } from 'forewarm/worker';
import { product } from './keys.js';
import { ProductsModule, ProductsService } from './products.module.js';

let app: INestApplicationContext;

export default defineWorker({
  handlers: [defineHandler(product, { load: ({ id }) => app.get(ProductsService).find(id) })],

  // Not at the top of the file: other `forewarm` commands import it too, and need no database.
  async setup() {
    app = await NestFactory.createApplicationContext(ProductsModule);
  },
  teardown: () => app.close(),
});
