<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE HealthData [<!ELEMENT HealthData (Record*)>]>
<HealthData locale="en_GB">
 <Record type="HKQuantityTypeIdentifierHeartRate" unit="count/min" endDate="2026-03-09 15:30:00 +0100" value="96.5">
  <MetadataEntry key="HKMetadataKeyHeartRateMotionContext" value="1"/>
 </Record>
 <Record type="HKQuantityTypeIdentifierOxygenSaturation" unit="%" endDate="2026-03-09 14:31:00 +0000" value="0.97"/>
</HealthData>
