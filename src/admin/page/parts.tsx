import type { ComponentChildren, Ref, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

export type Tone = 'good' | 'warn' | 'bad' | '';

interface PanelProps {
  readonly title: string;
  readonly aside?: ComponentChildren;
  readonly children: ComponentChildren;
  readonly sectionRef?: Ref<HTMLElement>;
}

export function Panel({ title, aside, children, sectionRef }: PanelProps): VNode {
  return (
    <section aria-label={title} ref={sectionRef}>
      <div class="heading">
        <h2>{title}</h2>
        <p class="detail">{aside}</p>
      </div>
      {children}
    </section>
  );
}

interface TableProps {
  readonly class: string;
  readonly heads: readonly string[];
  /** Shown instead, if there are no rows. */
  readonly empty: string;
  readonly children: VNode[];
}

export function Table({ class: className, heads, empty, children }: TableProps): VNode {
  if (children.length === 0) return <p class="empty">{empty}</p>;
  return (
    <table class={className}>
      <thead>
        <tr>
          {heads.map((head) => (
            <th key={head}>{head}</th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}

interface DialogProps {
  readonly title: string;
  readonly onClose: () => void;
  readonly children: ComponentChildren;
}

/**
 * A modal dialog, open for as long as it is rendered. Its Close button takes the focus, so Enter changes nothing.
 * It ignores the `close` event, which comes late, when another dialog may have been opened.
 */
export function Dialog({ title, onClose, children }: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // This gives the focus back to what opened it.
    return () => element?.close();
  }, []);
  return (
    <dialog ref={dialog} aria-label={title} onCancel={onClose}>
      <div class="heading">
        <h2>{title}</h2>
        <button type="button" onClick={onClose}>
          Close
        </button>
      </div>
      {children}
    </dialog>
  );
}
