// The frames that every page is made of.

import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";
import type { Loaded } from "../data/live.ts";
import { Icon, type IconName } from "./icon.tsx";

export interface Parent {
  children?: ComponentChildren;
}

export const PageHead = ({ title, about, children }: Parent & { title: string; about: string }) => (
  <header class="page-head">
    <div>
      <h1>{title}</h1>
      <p class="dim">{about}</p>
    </div>
    <div class="row">{children}</div>
  </header>
);

export const Card = ({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }) => (
  <section class="card">
    <header class="row spread">
      <h2>{title}</h2>
      {aside}
    </header>
    {children}
  </section>
);

export const Section = ({ title, children }: Parent & { title: string }) => (
  <section class="section">
    <h2>{title}</h2>
    {children}
  </section>
);

/** What is open beside a list or, on a narrow screen, in its place. Escape follows `back`. */
export function Panel({ title, back, children }: Parent & { title: string; back: string }) {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    const opener = document.activeElement;
    heading.current?.focus();
    return () => {
      if (opener instanceof HTMLElement) queueMicrotask(() => opener.focus());
    };
  }, []);
  return (
    <section class="panel" aria-label="Details">
      <header class="row spread">
        <h1 ref={heading} tabIndex={-1}>
          {title}
        </h1>
        <a class="button quiet" href={back} aria-label="Close" data-key="Escape">
          <Icon name="close" />
        </a>
      </header>
      {children}
    </section>
  );
}

export const Empty = ({ icon, title, children }: Parent & { icon: IconName; title: string }) => (
  <div class="empty">
    <Icon name={icon} />
    <strong>{title}</strong>
    <p class="dim">{children}</p>
  </div>
);

export const Problem = ({ children }: Parent) =>
  children ? (
    <p class="notice bad" role="alert">
      {children}
    </p>
  ) : null;

/** Draws what has been read, once it has been. */
export function Await<Value>({ on, children }: { on: Loaded<Value>; children(value: Value): ComponentChildren }) {
  return (
    <>
      <Problem>{on.error}</Problem>
      {on.value === undefined ? !on.error && <p class="loading dim">Loading…</p> : children(on.value)}
    </>
  );
}

/** Labelled values. Those with no value are left out. */
export const Facts = ({ of }: { of: Record<string, ComponentChildren> }) => (
  <dl class="facts">
    {Object.entries(of).map(
      ([label, value]) =>
        (value || value === 0) && (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);

/** Links that choose one of a few views. */
export const Choices = ({ label, of, chosen }: { label: string; of: Record<string, string>; chosen: string }) => (
  <nav class="choices" aria-label={label}>
    {Object.entries(of).map(([name, href]) => (
      <a key={name} href={href} aria-current={name === chosen}>
        {name}
      </a>
    ))}
  </nav>
);
