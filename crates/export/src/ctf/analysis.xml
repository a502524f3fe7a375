<?xml version="1.0" encoding="UTF-8"?>
<!-- For Trace Compass: right-click Traces, choose "Manage XML analyses", and import this file. -->
<tmfxml xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:noNamespaceSchemaLocation="xmlDefinition.xsd">
  <stateProvider id="gpuscope.devices" version="1">
    <head>
      <traceType id="org.eclipse.linuxtools.lttng2.ust.tracetype"/>
      <label value="GPU work (gpuscope)"/>
    </head>
    <location id="Device">
      <stateAttribute type="constant" value="Devices"/>
      <stateAttribute type="eventField" value="device"/>
    </location>

    <!-- The spans of one lane never overlap, so a lane is one state: the name of what runs, or null. -->
    <eventHandler eventName="gpuscope:kernel_begin">
      <stateChange>
        <stateAttribute type="location" value="Device"/>
        <stateAttribute type="constant" value="Kernels"/>
        <stateAttribute type="eventField" value="queue"/>
        <stateAttribute type="eventField" value="lane"/>
        <stateValue type="eventField" value="name"/>
      </stateChange>
    </eventHandler>
    <eventHandler eventName="gpuscope:kernel_end">
      <stateChange>
        <stateAttribute type="location" value="Device"/>
        <stateAttribute type="constant" value="Kernels"/>
        <stateAttribute type="eventField" value="queue"/>
        <stateAttribute type="eventField" value="lane"/>
        <stateValue type="null"/>
      </stateChange>
    </eventHandler>
    <eventHandler eventName="gpuscope:copy_begin">
      <stateChange>
        <stateAttribute type="location" value="Device"/>
        <stateAttribute type="constant" value="Data movement"/>
        <stateAttribute type="eventField" value="queue"/>
        <stateAttribute type="eventField" value="lane"/>
        <stateValue type="eventField" value="name"/>
      </stateChange>
    </eventHandler>
    <eventHandler eventName="gpuscope:copy_end">
      <stateChange>
        <stateAttribute type="location" value="Device"/>
        <stateAttribute type="constant" value="Data movement"/>
        <stateAttribute type="eventField" value="queue"/>
        <stateAttribute type="eventField" value="lane"/>
        <stateValue type="null"/>
      </stateChange>
    </eventHandler>
    <eventHandler eventName="gpuscope:work_begin">
      <stateChange>
        <stateAttribute type="location" value="Device"/>
        <stateAttribute type="constant" value="Other work"/>
        <stateAttribute type="eventField" value="queue"/>
        <stateAttribute type="eventField" value="lane"/>
        <stateValue type="eventField" value="name"/>
      </stateChange>
    </eventHandler>
    <eventHandler eventName="gpuscope:work_end">
      <stateChange>
        <stateAttribute type="location" value="Device"/>
        <stateAttribute type="constant" value="Other work"/>
        <stateAttribute type="eventField" value="queue"/>
        <stateAttribute type="eventField" value="lane"/>
        <stateValue type="null"/>
      </stateChange>
    </eventHandler>
    <eventHandler eventName="gpuscope:device_range_begin">
      <stateChange>
        <stateAttribute type="location" value="Device"/>
        <stateAttribute type="constant" value="Ranges"/>
        <stateAttribute type="eventField" value="queue"/>
        <stateAttribute type="eventField" value="lane"/>
        <stateValue type="eventField" value="name"/>
      </stateChange>
    </eventHandler>
    <eventHandler eventName="gpuscope:device_range_end">
      <stateChange>
        <stateAttribute type="location" value="Device"/>
        <stateAttribute type="constant" value="Ranges"/>
        <stateAttribute type="eventField" value="queue"/>
        <stateAttribute type="eventField" value="lane"/>
        <stateValue type="null"/>
      </stateChange>
    </eventHandler>

    <eventHandler eventName="gpuscope:bytes_in_flight">
      <stateChange>
        <stateAttribute type="constant" value="InFlight"/>
        <stateAttribute type="eventField" value="series"/>
        <stateValue type="eventField" value="bytes" forcedType="long"/>
      </stateChange>
    </eventHandler>
    <eventHandler eventName="gpuscope:bytes_allocated">
      <stateChange>
        <stateAttribute type="constant" value="Allocated"/>
        <stateAttribute type="eventField" value="series"/>
        <stateValue type="eventField" value="bytes" forcedType="long"/>
      </stateChange>
    </eventHandler>
  </stateProvider>

  <timeGraphView id="gpuscope.devices.work">
    <head>
      <analysis id="gpuscope.devices"/>
      <label value="Kernels and data movement"/>
    </head>
    <!-- Device, kind of work, queue, lane. -->
    <entry path="Devices/*">
      <display type="self"/>
      <entry path="*">
        <display type="self"/>
        <entry path="*">
          <display type="self"/>
          <entry path="*" displayText="true">
            <display type="self"/>
          </entry>
        </entry>
      </entry>
    </entry>
  </timeGraphView>

  <xyView id="gpuscope.devices.in_flight">
    <head>
      <analysis id="gpuscope.devices"/>
      <label value="Bytes in flight"/>
    </head>
    <entry path="InFlight/*">
      <display type="self"/>
    </entry>
  </xyView>

  <xyView id="gpuscope.devices.allocated">
    <head>
      <analysis id="gpuscope.devices"/>
      <label value="Bytes allocated"/>
    </head>
    <entry path="Allocated/*">
      <display type="self"/>
    </entry>
  </xyView>
</tmfxml>
