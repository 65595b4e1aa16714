import { allEnded, atMost, type Scheduler } from '../../concurrency.js';
import type { Target } from '../../invalidation/inherited-tags.js';
import type { BulkInvalidateOptions, InvalidationCounts } from '../interface.js';
import { type Paging, type Source, splitIntoPages, streamInPages } from './pages.js';

const PAGING: Paging = { size: 128, atOnce: 8 };
/** A value made from keys on several pages is reloaded for each, and two pages at once would discard each other's loads. */
const PAGING_TO_RELOAD: Paging = { size: 4096, atOnce: 1 };

export const atOnce: Scheduler = (step) => step();

/**
 * Invalidates a source's items in pages, and adds up the counts. An array is checked as a whole and takes its
 * turn at once. Any other source's items do so as they come.
 */
export async function invalidateEach(
  source: Source<unknown>,
  parse: (input: unknown) => readonly Target[],
  options: BulkInvalidateOptions,
  invalidate: (targets: readonly Target[], schedule: Scheduler) => Promise<InvalidationCounts>,
): Promise<InvalidationCounts> {
  const paging = options.reload ? PAGING_TO_RELOAD : PAGING;
  const total = { removed: 0, reloaded: 0 };
  let done = 0;
  const invalidatePage = async (page: (readonly Target[])[], schedule = atOnce): Promise<void> => {
    const { removed, reloaded } = await invalidate(page.flat(), schedule);
    total.removed += removed;
    total.reloaded += reloaded;
    done += page.length;
    options.onProgress?.({ done, ...total });
  };
  if (Array.isArray(source)) {
    const limit = atMost(paging.atOnce);
    const pages = splitIntoPages(
      Array.from(source, (input) => parse(input)),
      paging.size,
    );
    const pending = pages.map((page) => invalidatePage(page, limit));
    // Every page is applied or kept before the call rejects.
    await allEnded(pending);
  } else {
    await streamInPages(source, parse, paging, invalidatePage);
  }
  return total;
}
