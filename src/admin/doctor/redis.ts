import prettyBytes from 'pretty-bytes';
import type { Limitation } from '../../redis/limitations.js';
import type { ServerInfo } from '../../redis/server-info.js';
import type { Finding, Verdict } from './finding.js';

const OLDEST_MAJOR = 7;
const NEARLY_FULL = 0.9;

export const ON_A_REPLICA: Finding = {
  level: 'problem',
  check: 'role',
  subject: 'redis',
  message: 'The address leads to a replica',
  cure: 'Connect to the primary',
};

export function judgeServer(server: ServerInfo, holdsQueues: boolean): Verdict[] {
  return [version(server), eviction(server, holdsQueues), memory(server)];
}

export function judgeLimitation({ fatal, server, ...found }: Limitation): Finding {
  return { level: fatal ? 'problem' : 'advice', subject: server, ...found };
}

function version({ name, version }: ServerInfo): Verdict {
  const found = { check: 'version', message: `${name} ${version}` };
  return Number.parseInt(version, 10) < OLDEST_MAJOR
    ? { level: 'problem', ...found, cure: `Upgrade to ${OLDEST_MAJOR}.0 or later` }
    : { level: 'ok', ...found };
}

function eviction({ evictionPolicy }: ServerInfo, holdsQueues: boolean): Verdict {
  const message = `Eviction policy ${evictionPolicy}`;
  if (!holdsQueues || !evictionPolicy.startsWith('allkeys-'))
    return { level: 'ok', check: 'eviction', message };
  return {
    level: 'problem',
    check: 'eviction',
    message: `${message} may evict queues, tag indexes and schedules`,
    cure: 'Set maxmemory-policy to volatile-lru, or give the queues a Redis of their own with queueRedis',
  };
}

function memory({ usedMemory, maxMemory, evictionPolicy, evictedKeys }: ServerInfo): Verdict {
  const limit = maxMemory === 0 ? ', without a limit' : ` of ${prettyBytes(maxMemory)}`;
  const evicted = evictedKeys === 0 ? '' : `; ${evictedKeys} keys evicted since it started`;
  const found = { check: 'memory', message: `Uses ${prettyBytes(usedMemory)}${limit}${evicted}` };
  if (maxMemory === 0 || usedMemory < maxMemory * NEARLY_FULL) return { level: 'ok', ...found };
  return evictionPolicy === 'noeviction'
    ? {
        level: 'problem',
        ...found,
        cure: 'Writes fail at the limit. Raise maxmemory, or set maxmemory-policy to volatile-lru',
      }
    : {
        level: 'advice',
        ...found,
        cure: 'Each evicted entry is a miss. Raise maxmemory if the hit ratio is too low',
      };
}
