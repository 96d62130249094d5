/** What a channel adds to the protocol. The broker checks requests against the channels that it was started with. */
import * as z from 'zod';
import type { TypedChannel } from '../channels/typed';
import type { Surroundings } from './credential';

export interface ChannelSchema {
  /** Its method is `call/NAME`. The ledger keeps the name, so it is permanent. */
  name: string;
  /** Where a target points. It is kept in the ledger, so it holds no secret. */
  endpoint: z.ZodType<Endpoint>;
  /** The ways to log in, each with a `kind` that no other channel has. Its sender must refuse the others' kinds. */
  auth: readonly AuthSchema[];
  /** What an approver may say about a target beyond its URL. Each is optional. */
  options: z.ZodRawShape;
  /** The parameters of `call/NAME`, beyond those that every call has. */
  params: z.ZodRawShape;
}

export type AuthSchema = z.ZodObject<{ kind: z.ZodLiteral<string> }>;

export type ChannelName = TypedChannel['name'];
export const ChannelName = z.string() as unknown as z.ZodType<ChannelName, ChannelName>;

/** The rest of it is checked by its channel's schema. */
export const Endpoint = z.looseObject({ channel: z.string() });
export type Endpoint = z.infer<typeof Endpoint>;

export type Auth = z.infer<TypedChannel['auth'][number]>;

/** A credential as an approver gives it. */
export interface CredentialSpec {
  auth: Auth[];
  surroundings: Surroundings;
}

type AllOf<Union> = (Union extends unknown ? (each: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

/** Every channel's `options`, together. */
export type TargetOptions = AllOf<TypedChannel['options']>;

/** Where a target is and how to log in, as an approver gives it. */
export type ConnectionSpec = CredentialSpec & { url: string } & z.infer<z.ZodObject<TargetOptions>>;
