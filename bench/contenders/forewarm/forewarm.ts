import { createReader } from '../../../dist/index.js';
import type { Contender } from '../../harness/contender.js';
import { prefixOption } from '../naming.js';
import { productKey } from './key.js';
import type { Variant } from './worker.js';

export function forewarm(variant: Variant = {}): Contender {
  return {
    async openReader(settings) {
      const product = productKey(settings, variant.tags);
      const reader = createReader({ redis: settings.redisUrl, ...prefixOption(settings) });
      return {
        get: (id) => reader.get(product, { id }),
        read: (id) => reader.getEntry(product, { id }),
        close: () => reader.close(),
      };
    },

    async openWorker(settings, load) {
      // Imported here, so that reader processes load no worker code, as in an application.
      const { createWorker } = await import('../../../dist/worker.js');
      const { workerOptions } = await import('./worker.js');
      const worker = createWorker({ redis: settings.redisUrl, ...workerOptions(settings, load, variant) });
      await worker.start();
      return { close: () => worker.stop() };
    },
  };
}

export default forewarm();
