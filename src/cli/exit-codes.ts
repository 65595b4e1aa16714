export const FAILURE = 1;
export const BAD_USAGE = 2;
