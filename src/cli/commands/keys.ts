import { type Command, Option } from 'commander';
import type { InvalidateFlags } from '../actions/invalidate.js';
import type { GetFlags } from '../actions/keys.js';
import { type KeyFlags, keyCommand, type ListFlags, listCommand } from '../options.js';

const KEY = 'as people write it, such as product:42';

// Loaded late, so that --help and usage errors do not wait for BullMQ.
const actions = () => import('../actions/keys.js');

export function addKeyCommands(program: Command): void {
  keyCommand(program, 'inspect')
    .description("show a key's params, tags, inputs, age, lease, backoff and last error")
    .argument('<key>', KEY)
    .action(async (key: string, flags: KeyFlags) => (await actions()).inspect(key, flags));

  keyCommand(program, 'get')
    .description('read a key, as the application would')
    .argument('<key>', KEY)
    .option('--wait <duration>', "how long a miss waits, such as 10s or 0 (default: the key's wait)")
    .action(async (key: string, flags: GetFlags) => (await actions()).get(key, flags));

  keyCommand(program, 'refresh')
    .description('reload a key, and serve the old value meanwhile')
    .argument('<key>', KEY)
    .action(async (key: string, flags: KeyFlags) => (await actions()).refresh(key, flags));

  listCommand(program, 'invalidate')
    .description('stop serving a key, a list of keys, a tag or a whole pattern')
    .argument('[key]', `${KEY}; with --csv, a file. Default: keys from standard input, one a line`)
    .addOption(
      new Option('--tag <tag>', 'every entry with this tag; may be repeated, and needs no entry file')
        .argParser((tag, earlier: string[] = []) => [...earlier, tag])
        .conflicts(['params', 'pattern', 'keyVersion', 'csv']),
    )
    .addOption(
      new Option('--all <pattern>', "every entry of a pattern, such as 'product:{id}'").conflicts([
        'params',
        'pattern',
        'csv',
      ]),
    )
    .option('--reload', 'replace the entries in use, so that no reader waits, and remove the others')
    .action(async (key: string | undefined, flags: InvalidateFlags, command: Command) => {
      if ([key, flags.tag, flags.all].filter((target) => target !== undefined).length > 1) {
        command.error('error: give only one of a key, --tag <tag> and --all <pattern>');
      }
      await (await import('../actions/invalidate.js')).invalidate(key ?? '-', flags);
    });

  listCommand(program, 'warm')
    .description('load many keys at low priority')
    .argument('[file]', 'keys, one a line; - is standard input', '-')
    .action(async (file: string, flags: ListFlags) => (await import('../actions/warm.js')).warm(file, flags));
}
