import type { Entrant } from './contender.js';

export const CACHE_ASIDE: Entrant = {
  name: 'Cache-aside',
  module: new URL('contenders/cache-aside.ts', import.meta.url).href,
};

export const FOREWARM: Entrant = {
  name: 'Forewarm',
  module: new URL('contenders/forewarm.ts', import.meta.url).href,
  hasWorkers: true,
};
