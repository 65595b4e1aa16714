import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { Recorder } from './recorder.js';

type Message =
  | { kind: 'reply'; id: number; result?: unknown; error?: { code?: string; message: string } }
  | { kind: 'notice'; name: string; body: unknown };

/** One of `programs/`, running against the built package and driven over IPC. */
export class Child {
  readonly #process: ChildProcess;
  readonly #messages = new Recorder<Message>();
  readonly #exit: Promise<unknown[]>;
  #stderr = '';
  #lastId = 0;
  #killed = false;

  constructor(
    program: string,
    settings: object & { env?: object },
    onNotice: (name: string, body: unknown) => void,
  ) {
    this.#process = fork(new URL(`programs/${program}.mjs`, import.meta.url), [], {
      env: { ...process.env, ...settings.env, PROGRAM_SETTINGS: JSON.stringify(settings) },
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    this.#exit = once(this.#process, 'exit');
    this.#process.stderr?.on('data', (chunk) => {
      this.#stderr += chunk;
    });
    this.#process.on('message', (message: Message) => {
      if (message.kind === 'notice') onNotice(message.name, message.body);
      else this.#messages.record(message);
    });
  }

  /** Runs one of the program's commands. Rejects with its error, or if the process ends first. */
  async call<T = void>(command: string, ...args: unknown[]): Promise<T> {
    const id = ++this.#lastId;
    this.#process.send({ id, command, args }, () => {});
    const reply = await Promise.race([
      this.#messages.next((message) => message.kind === 'reply' && message.id === id),
      this.#exit.then(() => undefined),
    ]);
    if (reply?.kind !== 'reply') throw new Error(`The child ended in ${command}: ${this.#stderr}`);
    if (reply.error) throw Object.assign(new Error(reply.error.message), reply.error);
    return reply.result as T;
  }

  pause(): void {
    this.#process.kill('SIGSTOP');
  }

  resume(): void {
    this.#process.kill('SIGCONT');
  }

  async kill(): Promise<void> {
    this.#killed = true;
    this.#process.kill('SIGKILL');
    await this.#exit;
  }

  /** Closes the program's reader or worker, and requires that the process then exits by itself. */
  async close(): Promise<void> {
    if (this.#killed) return;
    this.resume();
    const deadline = setTimeout(() => this.#process.kill('SIGKILL'), 8_000);
    if (this.#process.connected) this.#process.disconnect();
    const [code, signal] = await this.#exit;
    clearTimeout(deadline);
    if (code !== 0) {
      throw new Error(`The child did not exit cleanly (${code ?? signal}): ${this.#stderr}`);
    }
  }
}
