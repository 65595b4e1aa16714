import { Injectable, Module } from '@nestjs/common';

interface Product {
  id: number;
  name: string;
}

/** Stands in for your ORM's repository. */
@Injectable()
class ProductsRepository {
  readonly rows: Product[] = [{ id: 42, name: 'Oak chair' }];
}

@Injectable()
export class ProductsService {
  constructor(private readonly repository: ProductsRepository) {}

  async find(id: number): Promise<Product | undefined> {
    return this.repository.rows.find((row) => row.id === id);
  }
}

@Module({ providers: [ProductsRepository, ProductsService], exports: [ProductsService] })
export class ProductsModule {}
