import prettyBytes from 'pretty-bytes';
import type { KeyContents } from '../../admin/keys/key-report.js';
import type { EntryFacts, KeyState } from '../../admin/keys/key-state.js';
import { aligned, duration, relative, versioned } from './format.js';

export function keyLines(state: KeyState & Partial<KeyContents>): string[] {
  const { key, pattern, status, entry, lease, backoff, lastError, params, tags, inputs } = state;
  const retry = backoff?.leftMs ? relative(backoff.leftMs) : 'now';
  return aligned([
    ['Key', key],
    ['Pattern', versioned(pattern, state)],
    ['Params', JSON.stringify(params)],
    ['State', state.quarantined ? `${status}, quarantined` : status],
    ...(entry ? entryRows(entry) : []),
    ...listRows('Tags', tags ?? []),
    ...listRows('Inputs', inputs?.map((input) => input.key) ?? []),
    ['Lease', lease ? leaseText(lease) : 'none'],
    ['Backoff', backoff ? `${backoff.failures} failed in a row; may load again ${retry}` : 'none'],
    ['Last error', lastError ?? 'none'],
  ]);
}

function listRows(head: string, items: readonly string[]): string[][] {
  return items.map((item, index) => [index === 0 ? head : '', item]);
}

function entryRows(entry: EntryFacts): string[][] {
  return [
    ['Age', duration(entry.ageMs)],
    ['Expires', relative(entry.freshForMs)],
    [
      'Delta',
      `${duration(entry.deltaMs)} (load ${duration(entry.loadMs)}, queue ${duration(entry.queueMs)})`,
    ],
    ['Size', prettyBytes(entry.bytes)],
    [
      'Refresh',
      entry.refreshAsked ? 'asked for' : entry.refreshAhead ? 'booked ahead of expiry' : 'not asked for',
    ],
  ];
}

function leaseText({ leftMs, invalidated }: NonNullable<KeyState['lease']>): string {
  if (leftMs < 0) return `lapsed ${relative(leftMs)}: its worker has died or hangs`;
  return invalidated ? 'loading, but invalidated since: the result will not be stored' : 'loading';
}
