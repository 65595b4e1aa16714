import type { Client, Entrant } from '../harness/contender.js';
import { CACHE_ASIDE, entrant, FOREWARM, INLINE_PER } from './entrants.js';
import { installPeers } from './install.js';

/** A contender, with the clients that it is tried on. Where one must do, it is the first. */
export interface Peer extends Entrant {
  clients?: Client[];
}

const BOTH: Client[] = ['pipelined', 'unpipelined'];

export const LIBRARIES: Peer[] = [
  { ...entrant('bentocache', 'bentocache.ts'), clients: BOTH },
  { ...entrant('cache-manager', 'cache-manager.ts'), clients: ['node-redis', ...BOTH] },
  { ...entrant('async-cache-dedupe', 'async-cache-dedupe.ts'), clients: BOTH },
  { ...entrant('@epic-web/cachified', 'cachified.ts'), clients: BOTH },
  { ...entrant('layered-loader', 'layered-loader.ts'), clients: BOTH },
];

const RECIPES: Peer[] = [CACHE_ASIDE, entrant('Per-key lock', 'per-key-lock.ts'), INLINE_PER].map(
  (recipe) => ({
    ...recipe,
    clients: BOTH,
  }),
);

export const BARE_GET: Peer = { ...entrant('Bare GET', 'bare-get.ts'), clients: BOTH };

export const FIELD: Peer[] = [FOREWARM, ...LIBRARIES, ...RECIPES];

/** Installs the libraries if need be, and gives their versions. */
export function installLibraries(): string {
  return installPeers(LIBRARIES.map(({ name }) => name));
}
