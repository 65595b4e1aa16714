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
      new Option('--host <address>', 'where to serve health, metrics, the live page, Bull Board and the API')
        .env('FOREWARM_HOST')
        .default('127.0.0.1'),
    )
    .addOption(
      new Option('--port <port>', 'the port to serve them on; 0 takes any free one')
        .env('FOREWARM_PORT')
        .argParser(parsePort)
        .default(3030),
    )
    .addOption(
      new Option('--log-level <level>', 'the least severe logs to print (default: info)')
        .env('FOREWARM_LOG_LEVEL')
        .choices(['trace', 'debug', 'info', 'warn', 'error', 'silent']),
    )
    .option('--read-only', 'refuse every change that is asked for over HTTP')
    .addHelpText(
      'after',
      '\nWith FOREWARM_ADMIN_TOKEN set, all but health and metrics need that token.\nWithout it, they are served only if --host is a loopback address.',
    )
    .action(async (entry: string | undefined, flags: WorkerFlags) => {
      // Loaded late, so that --help and usage errors do not wait for BullMQ, Fastify and tsx.
      const { runWorker } = await import('../run-worker.js');
      await runWorker(entry, flags);
    });
}
