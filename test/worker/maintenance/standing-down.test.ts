import { defineKey } from 'forewarm';
import { expect, test } from 'vitest';
import { aheadLead, freshness } from '../../../src/entries/freshness.js';
import { definitionOf } from '../../../src/keys/key.js';

test.for([
  ['3s', 5],
  ['3s', 200],
  ['1m', 5],
  ['10m', 5000],
] as const)(
  'with a TTL of %s and a load of %i ms, readers ask only once the job is late',
  ([ttl, loadMs]) => {
    const { policy } = definitionOf(defineKey('film', { ttl }));
    const header = {
      absent: false,
      due: false,
      writtenAt: 0,
      ttl: policy.ttl,
      loadMs,
      queueMs: 0,
      bodyOffset: 18,
    };
    const mostEagerRead = (ahead: boolean, now: number) =>
      freshness({ ...header, ahead }, policy, now, () => 0);
    const jobDueAt = policy.ttl - aheadLead({ ...header, ahead: true }, policy);

    expect(mostEagerRead(false, jobDueAt + 50)).toBe('due');
    expect(mostEagerRead(true, jobDueAt + 50)).toBe('fresh');
    expect(mostEagerRead(true, policy.ttl - loadMs - 50)).toBe('due');
  },
);
