import type { Entrant } from '../harness/contender.js';

/** `file` is the contender's module, relative to this folder. */
export function entrant(name: string, file: string): Entrant {
  return { name, module: new URL(file, import.meta.url).href };
}

function forewarmEntrant(name: string, file: string): Entrant {
  return { ...entrant(name, `forewarm/${file}`), hasWorkers: true };
}

export const CACHE_ASIDE = entrant('Cache-aside', 'cache-aside.ts');
export const INLINE_PER = entrant('Inline PER', 'inline-per.ts');

export const FOREWARM = forewarmEntrant('Forewarm', 'forewarm.ts');
export const TAGGED = forewarmEntrant('Forewarm, three tags', 'tagged.ts');
export const AHEAD = forewarmEntrant('Forewarm, refreshAhead', 'ahead.ts');
export const UNCOUNTED = forewarmEntrant('Forewarm, uncounted', 'uncounted.ts');
export const UNMETERED = forewarmEntrant('Forewarm, no metrics', 'unmetered.ts');
