import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { CacheService } from './cache.service.js';
import { ProductsController } from './products.controller.js';

@Module({ controllers: [ProductsController], providers: [CacheService] })
class AppModule {}

const app = await NestFactory.create(AppModule);
app.enableShutdownHooks();
await app.listen(process.env.PORT ?? 3000, '127.0.0.1');
console.log(`Listening on ${await app.getUrl()}`);
