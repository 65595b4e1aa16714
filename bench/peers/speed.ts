import pMap from 'p-map';
import type { Peer } from '../contenders/field.js';
import { type FilledReader, IN_FLIGHT, KEYS, LONG_TTL_MS, startFilled } from '../harness/hits/hits.js';
import { coldSettings } from '../harness/private-redis.js';
import type { Result } from '../harness/report/results.js';
import { type BenchOptions, type Figures, measureInRounds } from '../harness/rounds.js';
import type { Size } from '../harness/values.js';

const WARM_UP_MS = 300;

/** Measures each peer on each of its clients, every pair in a process of its own. */
export async function race(
  peers: Peer[],
  size: Size,
  { redisUrl, rounds }: BenchOptions,
  measure: (reader: FilledReader) => Promise<Figures>,
  warmUp = { inFlight: IN_FLIGHT, ms: WARM_UP_MS },
): Promise<Result[]> {
  async function prepare(peer: Peer) {
    // A peer's clients read the same entries, which keeps Redis small.
    const settings = coldSettings(redisUrl, LONG_TTL_MS);
    const readers = [];
    for (const client of peer.clients ?? [undefined]) {
      const name = client ? `${peer.name}, ${client}` : peer.name;
      const reader = await startFilled({ ...peer, name }, { ...settings, client }, size, KEYS);
      await reader.sample(IN_FLIGHT, WARM_UP_MS);
      readers.push({ ...reader, peer: peer.name });
    }
    return readers;
  }
  const readers = (await pMap(peers, prepare, { concurrency: 2 })).flat();
  const samples = await measureInRounds(readers, rounds, async (reader) => {
    // Each has been idle while the others ran, and V8 shrinks an idle heap.
    await reader.sample(warmUp.inFlight, warmUp.ms);
    return measure(reader);
  });
  await Promise.all(readers.map((reader) => reader.stop()));
  return [...samples].map(([{ name, peer }, figures]) => ({ name, peer, figures }));
}
