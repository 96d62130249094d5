/**
 * VS Code replaces a notification when another has the same words, which would leave the first one's subject
 * with none. This numbers a text for as long as an earlier notification with that text still matters.
 */
export class DistinctTexts {
  private readonly inUse = new Map<string, () => boolean>();

  /** `stillMatters` says whether this notification's buttons can still do anything. */
  take(text: string, stillMatters: () => boolean): string {
    for (const [other, matters] of this.inUse) if (!matters()) this.inUse.delete(other);
    let distinct = text;
    for (let number = 2; this.inUse.has(distinct); number++)
      distinct = `${text} (Number ${number} like this.)`;
    this.inUse.set(distinct, stillMatters);
    return distinct;
  }
}
