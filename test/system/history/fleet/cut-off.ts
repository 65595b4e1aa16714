import { subscribe } from 'node:diagnostics_channel';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

const sockets = new Set<Socket>();
let isCutOff = false;

subscribe('net.client.socket', (message) => {
  const { socket } = message as { socket: Socket };
  sockets.add(socket.once('close', () => sockets.delete(socket)));
  if (isCutOff) process.nextTick(() => socket.destroy(new Error('The network is unreachable')));
});

/**
 * As a partition does, holds up the bytes of this process's connections both ways and fails its new ones.
 * No proxy could: Sentinel and Cluster hand out their servers' own addresses.
 */
export async function cutOff(ms: number): Promise<void> {
  const held = [...sockets];
  isCutOff = true;
  // The reader uncorks its sockets to send at once.
  for (const socket of held) Object.assign(socket.pause(), { uncork: () => {} }).cork();
  await sleep(ms);
  isCutOff = false;
  for (const socket of held) {
    Reflect.deleteProperty(socket.resume(), 'uncork');
    while (socket.writableCorked > 0) socket.uncork();
  }
}
