import { monotonicNow } from '../../redis/monotonic.js';
import { CLOCK_MARGIN, type HolderRegistry, VACANCY_MS } from './holder-registry.js';

const TRUSTED_MS = VACANCY_MS * (1 - CLOCK_MARGIN);

type Answer = Awaited<ReturnType<HolderRegistry['heldTopics']>>;

/**
 * What a writer knows of which topics have holders. It believes that a topic has some until it learns otherwise,
 * but that a topic has none only for `VACANCY_MS` from when it asked.
 */
export class HeldTopics {
  private lastAnswer: Answer = new Set();
  private question: { readonly answer: Promise<Answer>; readonly askedAt: number } | undefined;
  private readonly registry: HolderRegistry;

  constructor(registry: HolderRegistry) {
    this.registry = registry;
  }

  /** False only if no reader can hold a copy of these topics that it read before this call. */
  async includeAny(topics: readonly string[]): Promise<boolean> {
    return includesAny(this.lastAnswer, topics) || includesAny(await this.answerWithin(TRUSTED_MS), topics);
  }

  /** For the start of a write, so that the answer is there, and still good, at its end. */
  askAhead(topics: readonly string[]): void {
    if (!includesAny(this.lastAnswer, topics)) this.answerWithin(TRUSTED_MS / 2).catch(() => {});
  }

  /** For when a notice has found no holder. */
  forget(): void {
    this.lastAnswer = new Set();
    this.question = undefined;
  }

  private answerWithin(ms: number): Promise<Answer> {
    const now = monotonicNow();
    if (this.question === undefined || now - this.question.askedAt >= ms) {
      this.question = { answer: this.ask(), askedAt: now };
    }
    return this.question.answer;
  }

  private async ask(): Promise<Answer> {
    try {
      this.lastAnswer = await this.registry.heldTopics();
      return this.lastAnswer;
    } catch (error) {
      this.forget();
      throw error;
    }
  }
}

function includesAny(answer: Answer, topics: readonly string[]): boolean {
  return answer === 'unknown' || topics.some((topic) => answer.has(topic));
}
