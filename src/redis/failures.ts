import { ForewarmError, messageOf } from '../errors.js';
import { IS_A_REPLICA } from './sockets/ioredis-internals.js';

type Cures = readonly (readonly [symptom: RegExp, cure: string])[];

const OUT_OF_MEMORY = /\bOOM (command not allowed|allow-oom)/;
const ACROSS_SLOTS = /\bCROSSSLOT\b|hash to the same slot/;
const MISSING_COMMAND =
  /^ERR .*(unknown (redis )?command|not (allowed|supported|available)|unsupported|disabled)/i;
const ASK_THE_DOCTOR = 'Run `forewarm doctor` to see whether this kind of server can be used';

/** Redis answered, and said no. */
const REFUSALS: Cures = [
  [OUT_OF_MEMORY, 'Raise its maxmemory, or set maxmemory-policy to volatile-lru'],
  [/WRONGPASS|NOAUTH/, 'Check the user name and password in its address, or what `credentials` returns'],
  [/NOPERM|user executing the script|ACL failure/, "Give its user the ACL rule that Forewarm's docs list"],
  [/DB index|SELECT is not allowed/, 'Check the database number in its address'],
  [/unexpected symbol near '#'/, 'Forewarm needs Redis 7.0 or later, or Valkey'],
  [/^MOVED /, 'It is part of a Cluster: use a redis+cluster:// URL, or pass an ioredis Cluster'],
  [/^(MISCONF|NOREPLICAS) /, 'It takes no writes until its disk or its replicas are back'],
  [MISSING_COMMAND, ASK_THE_DOCTOR],
  [ACROSS_SLOTS, ASK_THE_DOCTOR],
];

const OUTAGES: Cures = [
  [new RegExp(`READONLY|${IS_A_REPLICA}`), 'Unless a failover is under way, connect to the primary'],
  [/^`credentials`/, 'Check that function'],
  // ioredis does not say why.
  [
    /slots cache|startup nodes|sentinels are unreachable/,
    'Check that the servers are running, their addresses and password, and that any TLS certificate is trusted and names its host',
  ],
];
const USUAL_CURE = 'Check that it is running, and reachable at the configured address';

const BUG_IN_JAVASCRIPT = /^(Type|Range|Reference|Syntax)Error$/;
const BUG_IN_A_COMMAND = /^WRONGTYPE |user_script:\d/;

/** The error for a call that ioredis or Redis has failed. */
export function failureOf(thrown: unknown): ForewarmError {
  if (thrown instanceof ForewarmError) return thrown;
  const cause = withoutArguments(thrown);
  const isBug = BUG_IN_JAVASCRIPT.test(cause.name) || BUG_IN_A_COMMAND.test(cause.message);
  if (!isBug || cureFor(cause.message, [...REFUSALS, ...OUTAGES])) return unavailable(cause.message, cause);
  const advice = 'Unless something else writes under its prefix, this is a bug in Forewarm: please report it';
  return new ForewarmError('INTERNAL', `A call to Redis failed: ${sentence(cause.message)} ${advice}`, {
    cause,
  });
}

/** The code is also that of a refusal, since callers do the same about both: fall back, or try again later. */
export function unavailable(reason: string, cause?: Error): ForewarmError {
  const cure = cureFor(reason, REFUSALS);
  const message = cure
    ? `Redis refused: ${sentence(reason)} ${cure}`
    : `Redis is unavailable: ${sentence(reason)} ${cureFor(reason, OUTAGES) ?? USUAL_CURE}`;
  return new ForewarmError('REDIS_UNAVAILABLE', message, cause && { cause });
}

/** Whether Redis answered that it will not do this, so that trying again at once is of no use. */
export function isRefusal(error: unknown): boolean {
  return cureFor(causeOf(error), REFUSALS) !== undefined;
}

/** Whether Redis refused a write because it is at `maxmemory`. Takes our own errors and those of ioredis. */
export function isOutOfMemory(error: unknown): boolean {
  return OUT_OF_MEMORY.test(messageOf(error));
}

/** Whether this kind of server lacks the command. One that the ACL denies is not missing. */
export function isMissingCommand(error: unknown): boolean {
  return MISSING_COMMAND.test(causeOf(error));
}

/** Whether Redis refused a command, before running any of it, because its keys are in different hash slots. */
export function isAcrossSlots(error: unknown): boolean {
  return ACROSS_SLOTS.test(causeOf(error));
}

export function leadsToReplica(error: unknown): boolean {
  return causeOf(error) === IS_A_REPLICA;
}

/** What Redis or ioredis said, without our advice. */
export function causeOf(error: unknown): string {
  return messageOf((error as Error | undefined)?.cause ?? error);
}

export function closedError(): ForewarmError {
  return new ForewarmError('CLOSED', 'This Forewarm reader or worker has been closed. Create a new one');
}

/** A copy that is safe to log. ioredis attaches a command's arguments to its error, and Redis may quote them. */
export function withoutArguments(thrown: unknown): Error {
  const { name = 'Error', code, stack = '' } = Object(thrown) as NodeJS.ErrnoException;
  const copy = new Error(
    messageOf(thrown).replace(/,? with args beginning with.*| and retry is disabled/s, ''),
  );
  copy.name = name;
  copy.stack = [`${name}: ${copy.message}`, ...(stack.match(/^ {4}at .*/gm) ?? [])].join('\n');
  return code === undefined ? copy : Object.assign(copy, { code });
}

function cureFor(reason: string, cures: Cures): string | undefined {
  return cures.find(([symptom]) => symptom.test(reason))?.[1];
}

function sentence(text: string): string {
  return `${text.replace(/\.$/, '')}.`;
}
