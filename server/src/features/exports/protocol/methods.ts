import * as z from 'zod';
import { Surroundings } from '../../../protocol/credential';
import { Count, Id, method, Nothing, Prose } from '../../../protocol/declare';
import { Name } from '../../../protocol/target';
import {
  Outlet,
  OutletSecret,
  StreamView,
  Witness,
  WitnessView,
  ExportFormat,
  ExportGaps,
  Selection,
  VerificationResult,
  Integrity,
} from './schema';

const Witnesses = z.object({ witnesses: z.array(WitnessView) });

export const exportMethods = {
  /** Records who exports what, and begins. `saveExport` in the SDK makes these two calls. */
  'export/open': method(
    'audit',
    {
      format: ExportFormat,
      ...Selection.shape,
      /** Includes protected and diagnostic parts. Captures are never exported. */
      reveal: z.boolean().optional(),
      reason: Prose.optional(),
      /** For a bundle: signed notes that its reader holds, and that it should be shown to extend. */
      checkpoints: z.array(z.string().max(10_000)).max(20).optional(),
    },
    z.object({ export: Id }),
  ),
  /** The next piece of the file, for the connection that opened it. The last piece has `done`. */
  'export/read': method(
    'audit',
    { export: Id },
    z.object({ text: z.string(), done: z.object({ records: Count, ...ExportGaps.shape }).optional() }),
  ),

  /** Verifies now, or joins the pass that is under way. Damage stops calls until a succession. */
  'audit/verify': method('audit', {}, VerificationResult),
  'audit/status': method(
    'audit',
    {},
    Integrity.extend({
      /** The latest passes that failed, oldest first. */ failures: z.array(VerificationResult),
    }),
  ),

  /** Saved only once it has taken a checkpoint. git runs in the approver's `surroundings`. */
  'witness/add': method(
    'configure',
    { ...Witness.shape, ...OutletSecret.shape, surroundings: Surroundings.optional() },
    WitnessView,
  ),
  'witness/remove': method('configure', { name: Name }, Nothing),
  'witness/list': method('approver', {}, Witnesses),
  /** Sends a checkpoint now to each witness that lacks one. A failure shows as its `trouble`. */
  'witness/send': method('approver', {}, Witnesses),

  /** OCSF events over OTLP/HTTP, from now, `from_start`, or the record numbered `from`. It also takes the `audit` duty. */
  'stream/add': method(
    'configure',
    { ...Outlet.shape, ...OutletSecret.shape, from_start: z.boolean().optional(), from: Count.optional() },
    StreamView,
  ),
  'stream/remove': method('configure', { name: Name }, Nothing),
  'stream/list': method('approver', {}, z.object({ streams: z.array(StreamView) })),
};
