import type { Reporter } from '../../observability/reporter.js';
import type { Connections } from '../../redis/connections.js';
import { CopyStore } from './copy-store.js';
import { HolderLease } from './holder-lease.js';
import { TagsWatch } from './tags-watch.js';

/** What the local caches of one reader share. */
export interface Holder {
  readonly store: CopyStore;
  readonly lease: HolderLease;
  readonly tagsWatch: TagsWatch;
}

/** It sends Redis nothing before a key with `local` is read. */
export function createHolder(connections: Connections, maxBytes: number, reporter: Reporter): Holder {
  const store = new CopyStore(maxBytes);
  const tagsWatch = new TagsWatch(connections, store);
  const lease = new HolderLease(
    connections,
    {
      drop: (notice) => store.drop(notice),
      dropAll: () => store.dropAll(),
      review: () => tagsWatch.refresh(),
    },
    reporter,
  );
  return { store, lease, tagsWatch };
}
