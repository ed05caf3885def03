<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN"
  "https://checkstyle.org/dtds/configuration_1_3.dtd">
<!-- clang-format owns the layout of the code, so these checks are about its meaning and names. -->
<module name="Checker">
  <module name="LineLength"><property name="max" value="100"/></module>
  <module name="TreeWalker">
    <module name="AvoidStarImport"/>
    <module name="ConstantName"/>
    <module name="CyclomaticComplexity"><property name="max" value="15"/></module>
    <module name="EmptyCatchBlock"/>
    <module name="EmptyStatement"/>
    <module name="EqualsHashCode"/>
    <module name="FallThrough"/>
    <module name="IllegalImport"/>
    <module name="InnerAssignment"/>
    <module name="LocalVariableName"/>
    <module name="MemberName"/>
    <module name="MethodLength"><property name="max" value="50"/></module>
    <module name="MethodName"/>
    <module name="ModifiedControlVariable"/>
    <module name="ModifierOrder"/>
    <module name="NeedBraces"><property name="allowSingleLineStatement" value="true"/></module>
    <module name="OneStatementPerLine"/>
    <module name="ParameterName"/>
    <module name="RedundantImport"/>
    <module name="SimplifyBooleanExpression"/>
    <module name="SimplifyBooleanReturn"/>
    <module name="StringLiteralEquality"/>
    <module name="TypeName"/>
    <module name="UnusedImports"/>
    <module name="UpperEll"/>
  </module>
</module>
