import type { Connection } from './connection.js';
import type { Connections } from './connections.js';
import { causeOf, isAcrossSlots, isMissingCommand, isOutOfMemory, isRefusal } from './failures.js';
import { runScript } from './scripts.js';

/** Something that a Redis, or its user, does not allow. */
export interface Limitation {
  /** Forewarm cannot work at all. Otherwise it works, with a weaker guarantee. */
  readonly fatal: boolean;
  readonly check: string;
  readonly server: 'redis' | 'queueRedis';
  readonly message: string;
  readonly cure: string;
}

type Found = Omit<Limitation, 'server'>;

/** Finds them by trying, since a managed service's version says little about what it allows. */
export async function findLimitations(connections: Connections): Promise<Limitation[]> {
  const { cache, queue, cacheWrites, queueWrites } = connections;
  const separate = queueWrites !== cacheWrites;
  const [onCache, onQueue] = await Promise.all([
    examine(connections, cache, { entries: true, tags: !separate }),
    separate ? examine(connections, queue, { entries: false, tags: true }) : [],
  ]);
  return [
    ...onCache.map((found) => ({ ...found, server: 'redis' as const })),
    ...onQueue.map((found) => ({ ...found, server: 'queueRedis' as const })),
  ];
}

async function examine(
  connections: Connections,
  connection: Connection,
  holds: { entries: boolean; tags: boolean },
): Promise<Found[]> {
  const { names } = connections;
  const inScripts = runScript<[string, string, string]>(connection, 'capabilities', {
    keys: [names.workers],
    args: [names.probeChannel],
  });
  const scriptRefusal = await refusalOf(inScripts);
  if (scriptRefusal) return [noScripts(causeOf(scriptRefusal))];
  const [timeRefusal, publishRefusal, runId] = await inScripts;

  const found: Found[] = [];
  if (timeRefusal) found.push(noTime(timeRefusal));
  const channelRefusal = holds.entries && (publishRefusal || (await subscribeRefusal(connections)));
  if (channelRefusal) found.push(noChannels(channelRefusal, names.prefix));
  if (isMissingCommand(await refusalOf(connection.run((client) => client.wait(0, 1))))) found.push(NO_WAIT);
  if (holds.tags) {
    const noticesRestarts = connections.apart && /[^0]/.test(runId);
    const canFailAlone = connections.apart || (await isSharded(connections, connection));
    if (canFailAlone && !noticesRestarts) found.push(NO_IDENTITY);
  }
  return found;
}

/** Undefined if the call succeeds. An outage still rejects. */
function refusalOf(call: Promise<unknown>): Promise<unknown> {
  return call.then(
    () => undefined,
    (error) => (isRefusal(error) ? error : Promise.reject(error)),
  );
}

async function subscribeRefusal({ subscriptions, names }: Connections): Promise<string | undefined> {
  const listening = subscriptions.listen(names.probeChannel, { onMessage() {}, onSubscribed() {} });
  const refusal = await refusalOf(listening);
  // A refusal to unsubscribe costs nothing but a channel that stays open.
  await refusalOf(subscriptions.unlisten(names.probeChannel));
  // A full Redis 8 refuses too, but only until it has room.
  return refusal === undefined || isOutOfMemory(refusal) ? undefined : causeOf(refusal);
}

async function isSharded({ names }: Connections, connection: Connection): Promise<boolean> {
  const call = { keys: [names.workers, ...names.tags], args: [] };
  return isAcrossSlots(await refusalOf(runScript(connection, 'probe', call)));
}

function noScripts(cause: string): Found {
  return {
    fatal: true,
    check: 'scripts',
    message: `It does not run Forewarm's Lua scripts (${cause})`,
    cure: 'Use Redis 7.0 or later, or Valkey, and a user that may call EVAL on the keys of this prefix',
  };
}

function noTime(cause: string): Found {
  return {
    fatal: true,
    check: 'time',
    message: `Scripts may not call TIME, which leases and expiry depend on (${cause})`,
    cure: 'Give its user +time, or use a service that allows TIME in scripts',
  };
}

function noChannels(cause: string, prefix: string): Found {
  return {
    fatal: true,
    check: 'channels',
    message: `Its pub/sub channels, which carry misses and their results, may not be used (${cause})`,
    cure: `Give its user &${prefix}:* +publish +subscribe +unsubscribe`,
  };
}

const NO_WAIT: Found = {
  fatal: false,
  check: 'wait',
  message: 'It has no WAIT, so a failover can undo a set or an invalidation that has resolved',
  cure: 'Keep ttl as short as a value may be wrong for, or use a service that has WAIT',
};

const NO_IDENTITY: Found = {
  fatal: false,
  check: 'identity',
  message:
    'It can lose part of the tag index in a failover without Forewarm noticing, and invalidateTag then misses those entries',
  cure: 'Call invalidateAll for tagged keys after a failover, or use a queueRedis that lets scripts read its run_id from INFO',
};
