export interface Finding {
  /** A `problem` breaks reads or guarantees. `advice` would make things better. */
  readonly level: 'ok' | 'advice' | 'problem';
  /** A stable name, for scripts. */
  readonly check: string;
  /** A server, an origin or a pattern. */
  readonly subject: string;
  readonly message: string;
  readonly cure?: string;
}

export type Verdict = Omit<Finding, 'subject'>;
