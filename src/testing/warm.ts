import type { ForewarmError } from '../errors.js';
import type { Definition } from '../keys/key.js';
import { parseOptions } from '../options.js';
import { abortable } from '../reader/hit/read-options.js';
import type { WarmCounts, WarmOptions } from '../reader/interface.js';
import { warmOptions } from '../reader/warm.js';
import { parseSource } from '../reader/writes/arguments.js';
import { streamInPages } from '../reader/writes/pages.js';
import type { MemoryCache } from './memory-cache.js';
import type { MemoryKey } from './memory-key.js';

/** A page can fill the largest batch. */
const PAGING = { size: 1000, atOnce: 1 };

interface Item {
  readonly index: number;
  /** The error, if the params are invalid. */
  readonly key: MemoryKey | ForewarmError;
}

/** A test reader's `warm`. */
export async function warm(
  cache: MemoryCache,
  definition: Definition,
  source: unknown,
  options: WarmOptions,
): Promise<WarmCounts> {
  const { signal, onProgress, onFailure } = parseOptions('warm', warmOptions, options);
  const counts = { loaded: 0, fresh: 0, absent: 0, failed: 0 };
  let taken = 0;

  function take(input: unknown): Item {
    signal?.throwIfAborted();
    return { index: taken++, key: cache.keyOrRefusal(definition, input) };
  }

  async function warmOne({ index, key }: Item): Promise<void> {
    signal?.throwIfAborted();
    try {
      if (key instanceof Error) throw key;
      counts[await key.warm(definition)]++;
    } catch (error) {
      cache.throwIfClosed();
      counts.failed++;
      onFailure?.(error as ForewarmError, index);
    }
    onProgress?.({ ...counts });
  }

  const warmPage = (page: Item[]): Promise<unknown> => Promise.all(page.map(warmOne));
  // An array's params count as they are at the call.
  const pages = Array.isArray(source)
    ? streamInPages(source.map(take), (item) => item, PAGING, warmPage)
    : streamInPages(parseSource('warm', source), take, PAGING, warmPage);
  await abortable(pages, signal);
  return counts;
}
