import { runInCleanContext } from '../async-context.js';
import type { Reporter } from '../observability/reporter.js';
import { type Connection, isOutOfMemory } from './connection.js';
import { clearInterval, setInterval, setTimeout } from './timers.js';

const HEARTBEAT_MS = 5000;
/** ioredis picks a Cluster's next node at once, however often that fails. */
const NEXT_NODE_AFTER_MS = 50;

export interface ChannelListener {
  onMessage(message: Buffer): void;
  /** Called at the first subscription and at each later one, since messages may have been missed before it. */
  onSubscribed(): void;
}

interface Subscription {
  readonly listener: ChannelListener;
  /** Undefined while there is no subscription, and none is on its way. */
  made: Promise<void> | undefined;
}

/** The channels that one reader or worker listens to. They share a connection, which opens on first use. */
export class Subscriptions {
  /** The last attempt to subscribe was refused for want of memory, as Redis 8 does. Those made earlier stay. */
  refusedAsFull = false;
  private connection: Connection | undefined;
  private readonly channels = new Map<string, Subscription>();
  private readonly open: () => Connection;
  private readonly sibling: Connection;
  private readonly reporter: Reporter;
  private siblingCallsAtBeat = 0;

  /** `sibling` is a busier connection to the same Redis. */
  constructor(open: () => Connection, sibling: Connection, reporter: Reporter) {
    this.open = open;
    this.sibling = sibling;
    this.reporter = reporter;
    // Whatever made the sibling reconnect, such as a demotion or a forgetful proxy, may have left this one deaf.
    sibling.client.once('ready', () => sibling.client.on('ready', () => this.connection?.reconnect()));
  }

  /**
   * Resolves once Redis has confirmed the subscription, and rejects if it refuses or does not answer.
   * Either way the subscription is made again whenever it is missing. A channel has one listener: to call this
   * again is a cheap way to wait until the channel is subscribed to. The promise may be ignored.
   */
  listen(channel: string, listener: ChannelListener): Promise<void> {
    let subscription = this.channels.get(channel);
    if (subscription === undefined) {
      subscription = { listener, made: undefined };
      this.channels.set(channel, subscription);
    }
    return subscription.made ?? this.subscribe(channel, subscription);
  }

  /** No message reaches the listener after this call. Resolves once Redis no longer counts it as a receiver. */
  async unlisten(channel: string): Promise<void> {
    if (this.channels.delete(channel)) await this.connection?.run((client) => client.unsubscribe(channel));
  }

  private subscribe(channel: string, subscription: Subscription): Promise<void> {
    const made = this.confirm(channel).then(() => {
      this.refusedAsFull = false;
      subscription.listener.onSubscribed();
    });
    subscription.made = made;
    made.catch((error) => {
      if (subscription.made === made) subscription.made = undefined;
      this.refusedAsFull = isOutOfMemory(error);
      // The connection reports its outages itself.
      if (this.connection?.ready) this.reporter.failed('subscribing to a channel', error);
    });
    return made;
  }

  private async confirm(channel: string): Promise<void> {
    this.connection ??= runInCleanContext(() => this.connect());
    await this.connection.run(async (client) => this.channels.has(channel) && client.subscribe(channel));
  }

  private connect(): Connection {
    const connection = this.open();
    const { client } = connection;
    client.on('messageBuffer', (channel: Buffer, message: Buffer) =>
      this.channels.get(channel.toString())?.listener.onMessage(message),
    );
    const forget = (): void => {
      for (const subscription of this.channels.values()) subscription.made = undefined;
    };
    const renew = (): void => {
      for (const [channel, { listener }] of this.channels) void this.listen(channel, listener);
    };
    client.on('close', forget).on('ready', renew);
    client.on('subscriber', () => {
      if (!connection.ready) return;
      forget();
      setTimeout(renew, NEXT_NODE_AFTER_MS).unref();
    });
    // A connection that only listens would never notice that its packets are being dropped.
    const heartbeat = setInterval(() => {
      if (connection.closed) clearInterval(heartbeat);
      else if (connection.ready) this.beat();
    }, HEARTBEAT_MS).unref();
    return connection;
  }

  private beat(): void {
    // An idle process sends nothing. If it is dropped meanwhile, so is the sibling, which notices at its next call.
    if (this.siblingCallsAtBeat === this.sibling.callsMade) return;
    this.siblingCallsAtBeat = this.sibling.callsMade;
    for (const [channel, subscription] of this.channels) {
      if (subscription.made === undefined) void this.subscribe(channel, subscription);
      else this.confirm(channel).catch(() => {});
    }
  }
}
