import type { Definition } from '../keys/key.js';
import type { Params } from '../keys/params.js';
import { explicitTag, tagsOf } from '../keys/tags.js';
import { grace, jittered } from './freshness.js';
import { type Timing, writeEntry } from './header.js';

/** A value that has been validated and encoded. */
export interface Prepared {
  /** Undefined where the origin has no value. */
  readonly body: Buffer | undefined;
  readonly tags: readonly string[];
  /** The tags that the value itself does not show, mostly its inputs'. They are stored with it, for copies and dependants. */
  readonly inheritedTags?: readonly string[] | undefined;
  /** A TTL that the handler has chosen, if that is shorter than the key's. */
  readonly maxTtl?: number | undefined;
}

/** The one way in for values, whether loaded or set. Throws `INVALID_VALUE`. */
export function prepare(definition: Definition, params: Params, input: unknown): Prepared {
  const value = definition.values.parse(input);
  const body = value === undefined ? undefined : definition.values.encode(value);
  const tags = tagsOf(definition, params, value);
  if (body === undefined || definition.tags === undefined || !definition.values.hasCodec)
    return { body, tags };

  // Readers and audits work out tags from the decoded value, in which a codec may have lost what they come from.
  const decoded = tagsAfterDecoding(definition, params, body);
  const lost = [...new Set(tags).difference(decoded)];
  return {
    body,
    tags: [...decoded, ...lost],
    inheritedTags: lost.length > 0 ? lost.map(explicitTag) : undefined,
  };
}

function tagsAfterDecoding(definition: Definition, params: Params, body: Buffer): Set<string> {
  try {
    return new Set(tagsOf(definition, params, definition.values.decode(body, 0)));
  } catch {
    // A read reports a value that cannot be decoded.
    return new Set();
  }
}

/** For a value that was not loaded. */
export const NO_TIMING: Timing = { loadMs: 0, queueMs: 0 };

export interface PendingEntry {
  readonly entry: Buffer;
  /** How long Redis keeps it; 0 if it is not to be kept. */
  readonly keepMs: number;
}

export function pendingEntry(
  { policy, values }: Definition,
  { body, maxTtl, inheritedTags = [] }: Omit<Prepared, 'tags'>,
  timing: Timing,
  epoch: number,
): PendingEntry {
  const longest = Math.min(body === undefined ? policy.absentTtl : policy.ttl, maxTtl ?? Infinity);
  const ttl = jittered(longest, policy, Math.random());
  const keepMs = longest === 0 ? 0 : ttl + (body === undefined ? 0 : grace(policy));
  const fingerprint = values.fingerprintBytes;
  return { entry: writeEntry({ body, ttl, timing, epoch, fingerprint, inheritedTags }), keepMs };
}
