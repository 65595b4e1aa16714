import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { ForewarmError } from '../errors.js';
import type { WorkerDefinition } from '../worker/definition.js';
import { warnOfDecoratorMetadata } from './decorator-metadata.js';

const DEFAULT_ENTRIES = ['jobs/index.ts', 'jobs/index.js'];

/** The worker definition that the user's entry file exports. `createWorker` checks its options. */
export async function loadDefinition(entry: string | undefined): Promise<WorkerDefinition> {
  const candidates = entry === undefined ? DEFAULT_ENTRIES : [entry];
  const file = candidates.find((path) => existsSync(path) && statSync(path).isFile());
  if (file === undefined) {
    throw new ForewarmError(
      'INVALID_CONFIG',
      `Found no file ${candidates.join(' or ')} from ${process.cwd()}. Name the entry: forewarm worker <file>, or --entry <file> for other commands`,
    );
  }

  warnOfDecoratorMetadata(file);
  const { importDefault } = await import('./import-source.mjs');
  const exported = await importDefault(resolve(file));
  if (typeof exported !== 'object' || exported === null || !('handlers' in exported)) {
    throw new ForewarmError(
      'INVALID_CONFIG',
      `${file} exports no worker. End it with: export default defineWorker({ handlers: [...] })`,
    );
  }
  return exported as WorkerDefinition;
}
