import { examine } from '../../admin/doctor/doctor.js';
import { upcomingExpiries } from '../../admin/fleet/expiries.js';
import { fleetStatus } from '../../admin/fleet/status.js';
import { topKeys } from '../../admin/fleet/top.js';
import type { Ranking } from '../../observability/rankings.js';
import { withFleet } from '../operate.js';
import type { OperatorFlags } from '../options.js';
import { findingLines } from '../views/findings.js';
import { statusLines } from '../views/status.js';
import { topLines } from '../views/top.js';

export interface TopFlags extends OperatorFlags {
  by: Ranking;
  limit: number;
}

export function status(flags: OperatorFlags): Promise<void> {
  return withFleet(flags, async (operator) => {
    const [fleet, expiries] = await Promise.all([fleetStatus(operator), upcomingExpiries(operator)]);
    return { json: { ...fleet, expiries }, lines: statusLines(fleet, expiries) };
  });
}

export function top(flags: TopFlags): Promise<void> {
  return withFleet(flags, async (operator) => {
    const keys = await topKeys(operator, flags.by, flags.limit);
    return { json: keys, lines: topLines(keys, flags.by) };
  });
}

export function doctor(flags: OperatorFlags): Promise<void> {
  return withFleet(flags, async (operator) => {
    const findings = await examine(operator);
    const failed = findings.some(({ level }) => level === 'problem');
    return { json: findings, lines: findingLines(findings), failed };
  });
}
