import { appendFileSync, readFileSync } from 'node:fs';
import type { Load } from '../checker/records.js';

type Note = Omit<Load, 'ended'> & { readonly ended?: number };

/** Writes what is known of a load so far, before the worker can act on it, to a file that outlives kill -9. */
export function noteLoad(path: string, note: Note): void {
  appendFileSync(path, `${JSON.stringify(note)}\n`);
}

/** The loads of a dead worker. Those that were running ended with it. */
export function recoverLoads(path: string, diedAt: number): Load[] {
  const lines = readFileSync(path, { encoding: 'utf8', flag: 'a+' }).split('\n').slice(0, -1);
  const notes = lines.map((line) => JSON.parse(line) as Note);
  return [...new Map(notes.map((note) => [note.began, { ended: diedAt, ...note }])).values()];
}
