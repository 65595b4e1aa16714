import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { createReader } from 'forewarm';

@Injectable()
export class CacheService implements OnApplicationShutdown {
  readonly reader = createReader({ redis: process.env.REDIS_URL });

  // Runs after the HTTP server has closed, so that the last requests are still answered.
  onApplicationShutdown(): Promise<void> {
    return this.reader.close();
  }
}
