import { Controller, Get, NotFoundException, Param, ParseIntPipe } from '@nestjs/common';
import { CacheService } from './cache.service.js';
import { product } from './keys.js';

@Controller('products')
export class ProductsController {
  constructor(private readonly cache: CacheService) {}

  @Get(':id')
  async find(@Param('id', ParseIntPipe) id: number) {
    const found = await this.cache.reader.get(product, { id });
    if (found === undefined) throw new NotFoundException();
    return found;
  }
}
