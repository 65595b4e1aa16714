import { createReader } from 'forewarm';
import type { Contender } from '../contender.js';
import { prefixOption } from '../naming.js';
import { productKey } from './forewarm-key.js';
import type { Variant } from './forewarm-worker.js';

export function forewarm(variant: Variant = {}): Contender {
  return {
    async openReader(settings) {
      const product = productKey(settings.ttlMs, variant.tags);
      const reader = createReader({ redis: settings.redisUrl, ...prefixOption(settings) });
      return {
        get: (id) => reader.get(product, { id }),
        read: (id) => reader.getEntry(product, { id }),
        close: () => reader.close(),
      };
    },

    async openWorker(settings, load) {
      // Imported here, so that reader processes load no worker code, as in an application.
      const { createWorker } = await import('forewarm/worker');
      const { workerOptions } = await import('./forewarm-worker.js');
      const worker = createWorker({ redis: settings.redisUrl, ...workerOptions(settings, load, variant) });
      await worker.start();
      return { close: () => worker.stop() };
    },
  };
}

export default forewarm();
