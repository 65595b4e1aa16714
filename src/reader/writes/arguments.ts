import { z } from 'zod';
import { ForewarmError } from '../../errors.js';
import { callback, parseOptions } from '../../options.js';
import type { BulkInvalidateOptions, InvalidateOptions } from '../interface.js';
import type { Source } from './pages.js';

const invalidateOptions = z.strictObject({ reload: z.boolean().optional() });

const bulkOptions = invalidateOptions.extend({
  onProgress: callback<NonNullable<BulkInvalidateOptions['onProgress']>>().optional(),
});

const DEFAULTS = {};

export function parseInvalidateOptions(method: string, options: unknown): InvalidateOptions {
  return options === undefined ? DEFAULTS : parseOptions(method, invalidateOptions, options);
}

export function parseBulkOptions(method: string, options: unknown): BulkInvalidateOptions {
  return options === undefined ? DEFAULTS : parseOptions(method, bulkOptions, options);
}

export function isSource(source: unknown): source is Source<unknown> {
  return (
    typeof source === 'object' &&
    (Symbol.iterator in Object(source) || Symbol.asyncIterator in Object(source))
  );
}

export function parseSource(method: string, source: unknown): Source<unknown> {
  if (isSource(source)) return source;
  throw new ForewarmError('INVALID_PARAMS', `${method} needs an iterable or async iterable of params`);
}
