import type { Entrant } from './harness/contender.js';

export function entrant(name: string, file: string): Entrant {
  return { name, module: new URL(`contenders/${file}`, import.meta.url).href };
}

export const INLINE_PER = entrant('Inline PER', 'inline-per.ts');
export const TAGGED: Entrant = { ...entrant('Forewarm, three tags', 'forewarm-tagged.ts'), hasWorkers: true };
export const AHEAD: Entrant = { ...entrant('Forewarm, refreshAhead', 'forewarm-ahead.ts'), hasWorkers: true };
export const UNCOUNTED: Entrant = {
  ...entrant('Forewarm, uncounted', 'forewarm-uncounted.ts'),
  hasWorkers: true,
};
export const UNMETERED: Entrant = {
  ...entrant('Forewarm, no metrics', 'forewarm-unmetered.ts'),
  hasWorkers: true,
};
