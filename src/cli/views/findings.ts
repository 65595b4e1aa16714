import type { Finding } from '../../admin/doctor/finding.js';
import { aligned } from './format.js';

export function findingLines(findings: readonly Finding[]): string[] {
  return aligned(
    findings.flatMap(({ level, subject, message, cure }) => [
      [level, subject, message],
      ...(cure ? [['', '', `→ ${cure}`]] : []),
    ]),
  );
}
