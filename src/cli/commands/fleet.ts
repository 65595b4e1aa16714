import { type Command, Option } from 'commander';
import { RANKINGS } from '../../observability/rankings.js';
import type { TopFlags } from '../actions/fleet.js';
import { fleetCommand, type OperatorFlags, parseCount } from '../options.js';

// Loaded late, so that --help and usage errors do not wait for BullMQ.
const actions = () => import('../actions/fleet.js');

export function addFleetCommands(program: Command): void {
  fleetCommand(program, 'status')
    .description('show workers, queues, schedules, patterns and upcoming expiries')
    .action(async (flags: OperatorFlags) => (await actions()).status(flags));

  fleetCommand(program, 'top')
    .description('list the keys that are read, missed, failing or reloaded most')
    .addOption(new Option('--by <count>', 'what to rank by').choices(RANKINGS).default('reads'))
    .option('--limit <number>', 'how many keys to list', parseCount, 20)
    .action(async (flags: TopFlags) => (await actions()).top(flags));

  fleetCommand(program, 'doctor')
    .description('check Redis and the fleet, and advise from measured traffic')
    .action(async (flags: OperatorFlags) => (await actions()).doctor(flags));
}
