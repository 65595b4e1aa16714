import type { Pattern } from './pattern.js';

/** What stands behind some keys: a database or an API. Each origin has its own queue. */
export interface Origin {
  readonly name: string;
  readonly maxBacklog: number;
}

export function ownOrigin({ text, fingerprint }: Pattern): Origin {
  const words = text.replace(/[{}]/g, '').replace(/[^A-Za-z0-9]+/g, '-');
  return { name: `${words.slice(0, 48)}.${fingerprint}`, maxBacklog: 100_000 };
}
