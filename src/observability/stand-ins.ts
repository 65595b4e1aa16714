import { z } from 'zod';
import { type Definition, defineKey, definitionId, definitionOf } from '../keys/key.js';
import { parsePattern } from '../keys/pattern.js';
import type { KnownKey, Statistics } from './statistics.js';

/**
 * Definitions for the keys that other processes have announced. A stand-in names the same entries as the real
 * definition, so it can inspect, refresh and invalidate them. It has none of its schemas, codec or tags.
 */
export class StandIns {
  private readonly statistics: Statistics;
  /** By what was announced, since a reader keeps state for each definition that it is given. */
  private readonly made = new Map<string, Definition>();

  constructor(statistics: Statistics) {
    this.statistics = statistics;
  }

  async all(): Promise<Definition[]> {
    const described = (await this.statistics.knownKeys()).filter(({ stringFields }) => stringFields);
    const latest = new Map(described.map((known) => [definitionId(known.pattern, known.version), known]));
    return Array.from(latest.values(), (known) => {
      const id = JSON.stringify(known);
      return this.made.getOrInsertComputed(id, () => standIn(known));
    });
  }
}

function standIn({ pattern, version, origin, policy, stringFields }: KnownKey): Definition {
  const fields = parsePattern(pattern).placeholders.map(({ field }) => [
    field,
    stringFields?.includes(field) ? z.string() : z.unknown(),
  ]);
  const params = z.looseObject(Object.fromEntries(fields));
  const definition = definitionOf(defineKey(pattern, { ttl: '1m', version, params }));
  return { ...definition, policy, origin: { ...definition.origin, name: origin } };
}
