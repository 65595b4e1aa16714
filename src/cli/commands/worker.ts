import { type Command, Option } from 'commander';
import { parsePort, redisOptions } from '../options.js';
import type { WorkerFlags } from '../run-worker.js';

export function addWorkerCommand(program: Command): void {
  const command = program
    .command('worker')
    .description('run the handlers of an entry file until SIGTERM or SIGINT')
    .argument('[entry]', 'a file that default-exports defineWorker(...) (default: jobs/index.ts or .js)');
  for (const option of redisOptions()) command.addOption(option);
  command
    .addOption(
      new Option('--port <port>', 'the loopback port of Bull Board; 0 takes any free one')
        .env('FOREWARM_PORT')
        .argParser(parsePort)
        .default(3030),
    )
    .addOption(
      new Option('--log-level <level>', 'the least severe logs to print (default: info)')
        .env('FOREWARM_LOG_LEVEL')
        .choices(['trace', 'debug', 'info', 'warn', 'error', 'silent']),
    )
    .action(async (entry: string | undefined, flags: WorkerFlags) => {
      // Loaded late, so that --help and usage errors do not wait for BullMQ, Fastify and tsx.
      const { runWorker } = await import('../run-worker.js');
      await runWorker(entry, flags);
    });
}
