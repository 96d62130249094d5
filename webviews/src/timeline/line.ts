import type {
  Answers,
  FromTimeline,
  Question,
  ToTimeline,
} from '../../../server/src/features/timeline/protocol/page';
import { connectToHost } from '../host';

export type Ask = <Q extends Question>(question: Q) => Promise<Answers[Q['ask']]>;
export type Notice = Exclude<ToTimeline, { id: number }>;

/** Pairs each question with its answer. `listener` gets what the extension says unasked. */
export function openLine(listener: (notice: Notice) => void): Ask {
  const waiting = new Map<number, { resolve(answer: unknown): void; reject(error: Error): void }>();
  // An answer that was meant for this page before a reload matches no question of this one.
  let id = Date.now() * 1000;
  const send = connectToHost<ToTimeline, FromTimeline>((message) => {
    if (!('id' in message)) {
      listener(message);
      return;
    }
    if (message.is === 'answer') waiting.get(message.id)?.resolve(message.answer);
    else waiting.get(message.id)?.reject(new Error(message.message));
    waiting.delete(message.id);
  });
  return (question) =>
    new Promise((resolve, reject) => {
      waiting.set(++id, { resolve, reject });
      send({ id, question });
    });
}
